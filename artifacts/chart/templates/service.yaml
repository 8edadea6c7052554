apiVersion: v1
kind: Service
metadata:
  name: kubemirage
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubemirage
spec:
  selector:
    app.kubernetes.io/name: kubemirage
  ports:
  - name: https
    port: {{ .Values.service.port }}
    targetPort: https
