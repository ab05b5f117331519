# Workers take up [policy] and [live] without a restart. Other sections need one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hushwire
data:
  hushwire.toml: |
    [kafka]
    bootstrap_servers = ["kafka:9092"]

    [model]
    bundle = "/models/current"

    [feedback]
    topic = "comments.feedback"

    [policy]
    block = []
