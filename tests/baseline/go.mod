module tagwright.dev/baseline

go 1.24

require github.com/Masterminds/semver/v3 v3.4.0
