# Lets Pods mount virtual objects. Off by default: it runs a privileged Pod on every node. See docs/volumes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- namespace.yaml
- mounts.yaml
- rbac.yaml
- driver.yaml
- daemonset.yaml
# The driver is in the server's image, whatever that has been named.
replacements:
- source: {kind: Deployment, name: kubemirage, fieldPath: spec.template.spec.containers.0.image}
  targets:
  - select: {kind: DaemonSet, name: kubemirage-csi-driver}
    fieldPaths: [spec.template.spec.containers.0.image]
