apiVersion: v2
name: kdyno
description: A farm that checks, times and tunes compute kernels
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
