# GitHub Enterprise Server, with the company's roots, its outbound proxy and its package mirror.
listen: 0.0.0.0:3128
ca: {cert: ca/ca.pem, key: ca/ca.key}
github:
  host: git.example.com
  token: {file: secrets/github-token}
upstream:
  ca_file: corporate-roots.pem
  proxy: {address: "egress.example.com:8080", except: [git.example.com, mirror.example.com]}
agents:
  worker:
    secret: {file: secrets/worker}
    mode: prs
    repos: ["platform/*"]
    hosts:
      - {host: mirror.example.com, private: true, methods: [GET]}
audit: {max_age: 730d, max_size: 50GiB}
