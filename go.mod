module fastntk

go 1.26.0

require (
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.51.0
	gonum.org/v1/gonum v0.18.0
)

require golang.org/x/text v0.45.0
