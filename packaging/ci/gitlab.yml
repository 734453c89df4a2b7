# For .gitlab-ci.yml. Set ASSAY_IMAGE to an image built from packaging/Containerfile.
# The lab needs user namespaces, so a Docker runner needs this in its config.toml:
#   security_opt = ["seccomp=unconfined", "apparmor=unconfined"]
# and an unmasked /proc, which on that runner takes privileged = true. `scan --target` needs neither.
mcp-assay:
  stage: test
  image:
    name: $ASSAY_IMAGE
    entrypoint: ['']
  script:
    - npm ci
    - mcp-assay doctor
    - mcp-assay scan -- node server.js {workspace}
  after_script:
    - mcp-assay report assay-report --format junit > assay-report/junit.xml
  artifacts:
    when: always
    paths: [assay-report/]
    reports:
      junit: assay-report/junit.xml
