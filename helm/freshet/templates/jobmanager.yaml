{{ include "freshet.deployment" (dict "root" . "component" "jobmanager" "own" .Values.jobManager "metricsPort" .Values.ports.metrics) }}
          # The script takes its second word for a host name unless that is -D alone.
          command: [/opt/flink/bin/jobmanager.sh, start-foreground, -D, "jobmanager.rpc.address=$(POD_IP)", -D, "rest.address=$(POD_IP)"]
          startupProbe:
            tcpSocket:
              port: {{ .Values.ports.rest }}
            failureThreshold: 30
          livenessProbe:
            tcpSocket:
              port: {{ .Values.ports.rpc }}
          readinessProbe:
            httpGet:
              path: /overview
              port: {{ .Values.ports.rest }}
---
{{ include "freshet.service" (dict "root" . "component" "jobmanager" "ports" (list "rest")) }}
