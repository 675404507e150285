# The programs that tests/system runs. tools/system_tools.sh installs them, and Debian's beside them.
name: kdyno-system-tests
channels:
  - conda-forge
dependencies:
  - etcd=3
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - prometheus=2
  # The oldest that the wheel supports.
  - python=3.10
