apiVersion: v2
name: batchline
description: Runs Python batch applications, with end codes and a joblog for every execution
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.31.0-0"
