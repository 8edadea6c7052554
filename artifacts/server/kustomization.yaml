apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- quota.yaml
- deployment.yaml
- service.yaml
- apiservice.yaml
