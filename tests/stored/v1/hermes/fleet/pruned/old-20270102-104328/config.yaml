terminal:
  backend: ssh
  ssh_host: old.example
  ssh_user: pi
  ssh_port: 22
  ssh_key: ""
  cwd: "~"
  timeout: 180
  persistent_shell: true
platform_toolsets:
  cli:
  - terminal
  - file
  - web
approvals:
  mode: manual
model: some/model
agent:
  environment_hint: "Your terminal and file tools work over SSH on the host \"old\".\nAlways use absolute paths: relative and ~/ paths would be resolved on another machine."
