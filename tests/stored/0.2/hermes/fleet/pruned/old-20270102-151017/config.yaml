terminal:
  backend: ssh
  ssh_host: "127.0.0.2"
  ssh_user: pi
  ssh_port: 9
  ssh_key: ""
  cwd: "~"
  timeout: 180
  persistent_shell: true
platform_toolsets:
  cli:
  - terminal
  - file
  - web
  - memory
  - skills
  api_server:
  - terminal
  - file
  - web
  - memory
  - skills
  bluebubbles:
  - terminal
  - file
  - web
  - memory
  - skills
  cron:
  - terminal
  - file
  - web
  - memory
  - skills
  dingtalk:
  - terminal
  - file
  - web
  - memory
  - skills
  discord:
  - terminal
  - file
  - web
  - memory
  - skills
  email:
  - terminal
  - file
  - web
  - memory
  - skills
  feishu:
  - terminal
  - file
  - web
  - memory
  - skills
  google_chat:
  - terminal
  - file
  - web
  - memory
  - skills
  homeassistant:
  - terminal
  - file
  - web
  - memory
  - skills
  irc:
  - terminal
  - file
  - web
  - memory
  - skills
  line:
  - terminal
  - file
  - web
  - memory
  - skills
  matrix:
  - terminal
  - file
  - web
  - memory
  - skills
  mattermost:
  - terminal
  - file
  - web
  - memory
  - skills
  ntfy:
  - terminal
  - file
  - web
  - memory
  - skills
  photon:
  - terminal
  - file
  - web
  - memory
  - skills
  qqbot:
  - terminal
  - file
  - web
  - memory
  - skills
  raft:
  - terminal
  - file
  - web
  - memory
  - skills
  signal:
  - terminal
  - file
  - web
  - memory
  - skills
  simplex:
  - terminal
  - file
  - web
  - memory
  - skills
  slack:
  - terminal
  - file
  - web
  - memory
  - skills
  sms:
  - terminal
  - file
  - web
  - memory
  - skills
  teams:
  - terminal
  - file
  - web
  - memory
  - skills
  telegram:
  - terminal
  - file
  - web
  - memory
  - skills
  wecom:
  - terminal
  - file
  - web
  - memory
  - skills
  wecom_callback:
  - terminal
  - file
  - web
  - memory
  - skills
  weixin:
  - terminal
  - file
  - web
  - memory
  - skills
  whatsapp:
  - terminal
  - file
  - web
  - memory
  - skills
  whatsapp_cloud:
  - terminal
  - file
  - web
  - memory
  - skills
  yuanbao:
  - terminal
  - file
  - web
  - memory
  - skills
approvals:
  mode: manual
model: some/model
agent:
  environment_hint: "Your terminal and file tools work over SSH on the host \"old\".\nUse absolute paths with the file tools."
  disabled_toolsets:
  - browser_tools
  - clarify
  - code_execution
  - computer_use
  - cronjob
  - delegation
  - discord
  - discord_admin
  - feishu_doc
  - feishu_drive
  - homeassistant
  - image_gen
  - project
  - session_search
  - spotify
  - todo
  - tts
  - video
  - video_gen
  - vision
  - x_search
  - yuanbao
plugins:
  enabled:
  - fleet
