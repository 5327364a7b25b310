apiVersion: 1
providers:
  - name: Turnkeep
    type: file
    options:
      path: /etc/turnkeep/dashboards
