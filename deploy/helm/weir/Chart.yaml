apiVersion: v2
name: weir
description: A stream processor that gives the same answer at any parallelism and after any crash.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
