# SPDX-License-Identifier: GPL-2.0-or-later
# Set the image, and the store's URL. The agent talks to neither the API server nor a runtime.
apiVersion: v1
kind: Namespace
metadata:
  name: hytrace
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hytrace-agent
  namespace: hytrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hytrace-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hytrace-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: localhost/hytrace:latest
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --all-containers
            - --push=http://pyroscope.pyroscope:4040
            - --label=node=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: 20m
              memory: 150Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined # the default one hides other processes' maps
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE # maps and files of other containers
                - DAC_READ_SEARCH # whoever owns them; and cgroups by their ids
                - SYSLOG # kernel names
                - SYS_NICE # to be ahead of brief processes on a busy node
                # Where kernel.perf_event_paranoid is 3 or more, as on Debian and Ubuntu, add
                # SYS_ADMIN, and allow privilege escalation, as Kubernetes then demands.
          volumeMounts:
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
