global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: hushwire
    static_configs:
      - targets: ["worker:9464"]
