module tagwright.dev/go

go 1.24
