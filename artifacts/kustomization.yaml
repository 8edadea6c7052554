apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/name: kubemirage
resources:
- namespace.yaml
- crds
- rbac
- policies
- flowcontrol
- certificates
- server
components:
# Remove this line for a server that writes no copies.
- components/copy
# No image is published: run make image, and name the result here.
images:
- name: localhost/kubemirage
  newName: localhost/kubemirage
  newTag: v0.0.0-dev
