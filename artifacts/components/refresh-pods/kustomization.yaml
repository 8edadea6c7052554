# Lets the server annotate Pods for copy.refreshPods, and holds it to that one annotation.
# Without this component, a definition with that field reports CopyForbidden.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- policy.yaml
- rbac.yaml
