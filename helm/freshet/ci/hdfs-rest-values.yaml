# A REST catalog and HDFS, watched by Prometheus. The secret holds CATALOG_TOKEN.
existingSecrets: [catalog-token]
catalog:
  type: rest
  uri: http://catalog.data.svc:8181
  warehouse: hdfs://namenode.data.svc:8020/warehouse
  options:
    token: ${CATALOG_TOKEN}
storage:
  checkpoints: hdfs://namenode.data.svc:8020/freshet/checkpoints
  highAvailability: hdfs://namenode.data.svc:8020/freshet/ha
parallelism: 4
taskManager:
  replicas: 4
  slots: 8
  memoryMb: 16384
  cpu: "4"
networkPolicy:
  monitors:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
