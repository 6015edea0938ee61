package columns

import (
	"math"
	"slices"
	"strings"
	"time"

	"fastntk/ntkcore/internal/fault"
)

const offsetLayout = "-07:00"

// OfTimes returns the column with these cells, each at the hour that its own clock shows. It borrows them.
func OfTimes(name string, cells []time.Time) Column {
	c := Column{Name: name, Kind: Time, Instants: cells, Zone: commonZone(cells), Values: make([]float64, len(cells))}
	for i, cell := range cells {
		c.Values[i] = localSeconds(cell)
	}
	return c
}

// seconds returns an instant in seconds since 1970. The zero Time is missing.
func seconds(t time.Time) float64 {
	if t.IsZero() {
		return math.NaN()
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

func localSeconds(t time.Time) float64 {
	_, offset := t.Zone()
	return seconds(t) + float64(offset)
}

// commonZone returns the name or else the offset that all present cells share, or "" if there is none.
func commonZone(cells []time.Time) string {
	at := slices.IndexFunc(cells, func(cell time.Time) bool { return !cell.IsZero() })
	if at < 0 {
		return ""
	}
	for _, zone := range []string{cells[at].Location().String(), strings.Replace(cells[at].Format(offsetLayout), "+00:00", "UTC", 1)} {
		location, err := locationOf(zone)
		differs := func(cell time.Time) bool {
			return !cell.IsZero() && localSeconds(cell.In(location)) != localSeconds(cell)
		}
		if zone != "" && zone != "Local" && err == nil && !slices.ContainsFunc(cells, differs) {
			return zone
		}
	}
	return ""
}

func locationOf(zone string) (*time.Location, error) {
	if clock, err := time.Parse(offsetLayout, zone); err == nil {
		_, offset := clock.Zone()
		return time.FixedZone(zone, offset), nil
	}
	return time.LoadLocation(zone)
}

// inZone returns the column with any instants at the hours of a zone, unless that is "".
func (c Column) inZone(zone string) (Column, error) {
	if zone == "" || zone == c.Zone || c.Instants == nil {
		return c, nil
	}
	location, err := locationOf(zone)
	if err != nil {
		return Column{}, fault.Invalid("column %s was fitted in the zone %s, which this system lacks; import time/tzdata", fault.Quoted(c.Name), fault.Quoted(zone))
	}
	c.Values = make([]float64, len(c.Instants))
	for i, cell := range c.Instants {
		c.Values[i] = localSeconds(cell.In(location))
	}
	return c, nil
}
