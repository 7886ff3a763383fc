{{ include "freshet.deployment" (dict "root" . "component" "gateway" "own" .Values.gateway "metricsPort" .Values.ports.status) }}
          command:
            - /opt/freshet/bin/freshet
            - serve
            - --config=/etc/freshet/freshet.yaml
            - --init=/etc/freshet/init.sql
            - --bind=0.0.0.0
            - --port={{ .Values.ports.gateway }}
            - --status-port={{ .Values.ports.status }}
          startupProbe:
            httpGet:
              path: /v2/info
              port: {{ .Values.ports.gateway }}
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /health
              port: {{ .Values.ports.status }}
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /v2/info
              port: {{ .Values.ports.gateway }}
---
{{ include "freshet.service" (dict "root" . "component" "gateway" "ports" (list "gateway" "status")) }}
