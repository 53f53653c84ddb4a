# A job that compares the speed of a merge request with its base. docs/ci.md shows how to extend it.
# Its image needs glibc 2.35 or later, curl, git and Python 3.
.profctl:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  script:
    - profctl_home=$(mktemp -d)
    - curl --fail --silent --show-error --location --output "$profctl_home/archive" --url "${PROFCTL_ARCHIVE:?set it to the URL of the archive}"
    - test -z "${PROFCTL_SHA256:-}" || printf '%s  %s\n' "$PROFCTL_SHA256" "$profctl_home/archive" | sha256sum --check --quiet
    - tar -xzf "$profctl_home/archive" -C "$profctl_home" --strip-components=1
    - PATH="$profctl_home/bin:$PATH" PROFCTL_ARCHIVE='' python3 "$profctl_home/share/profctl/compare.py" gitlab
  artifacts:
    when: always
    expose_as: profctl
    paths: [profctl-report.md]
