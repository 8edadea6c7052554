# The chart's values on a plane with a node. The plane adds image.tag, replicas and extraArgs.
image:
  pullPolicy: Never
csi:
  enabled: true
refreshPods:
  enabled: true
