apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "freshet.name" . }}
  labels:
    {{- include "freshet.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "freshet.flinkConfig" . | trim | nindent 4 }}
  log4j-console.properties: |
    rootLogger.level = WARN
    rootLogger.appenderRef.console.ref = console
    logger.freshet.name = dev.freshet
    logger.freshet.level = INFO
    appender.console.type = Console
    appender.console.name = console
    appender.console.layout.type = PatternLayout
    appender.console.layout.pattern = %d{ISO8601} %-5p %c{1} %m%n
  {{- include "freshet.gatewayFiles" . | nindent 2 }}
