# Paths are relative to this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # WeirUnreachable goes by this name.
  - job_name: weir
    authorization:
      # The file `token` in the cluster's state directory.
      credentials_file: ../../.weir/token
    static_configs:
      # The coordinator reports for its workers too.
      - targets: ["127.0.0.1:8081"]
