{{ include "freshet.deployment" (dict "root" . "component" "taskmanager" "own" .Values.taskManager "metricsPort" .Values.ports.metrics) }}
          command: [/opt/flink/bin/taskmanager.sh, start-foreground, "-Dtaskmanager.host=$(POD_IP)"]
          startupProbe:
            tcpSocket:
              port: {{ .Values.ports.taskManagerRpc }}
            failureThreshold: 30
          livenessProbe:
            tcpSocket:
              port: {{ .Values.ports.taskManagerRpc }}
