apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "freshet.name" . }}
  labels:
    {{- include "freshet.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# Flink's high availability keeps its leader, and each job's checkpoints, in config maps that it names itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "freshet.name" . }}
  labels:
    {{- include "freshet.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "freshet.name" . }}
  labels:
    {{- include "freshet.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "freshet.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "freshet.name" . }}
    namespace: {{ .Release.Namespace }}
