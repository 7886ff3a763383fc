apiVersion: v2
name: freshet
description: Materialized views over Apache Iceberg, kept fresh by Apache Flink.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
