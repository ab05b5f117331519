apiVersion: 1
providers:
  - name: Hushwire
    type: file
    options: { path: /etc/grafana/dashboards }
