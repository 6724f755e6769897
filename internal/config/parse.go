package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A setting is one key of WEFT and its field.
type setting struct {
	key    string
	want   string                         // describes the valid values
	parse  func(text string) bool         // stores text in the field
	settle func() (value string, ok bool) // checks the field, and fills in its default

	changeable bool // in a running program
}

func (s setting) live() setting {
	s.changeable = true
	return s
}

// Resolve returns c with the settings in env applied and the defaults filled in.
// env has the form of GODEBUG. Letter case, spaces and quotes are ignored.
func Resolve(c Config, env string) (Config, error) {
	settings := c.settings()
	for _, s := range settings {
		if value, ok := s.settle(); !ok {
			return c, fmt.Errorf("weft: Config: %s is %q, want %s", s.key, value, s.want)
		}
	}
	for item := range strings.SplitSeq(env, ",") {
		if trim(item) == "" {
			continue
		}
		key, text, _ := strings.Cut(item, "=")
		key, text = trim(key), trim(text)
		i := slices.IndexFunc(settings, func(s setting) bool { return strings.EqualFold(s.key, key) })
		if i < 0 {
			return c, fmt.Errorf("weft: there is no setting %q; WEFT has %s", key, keys(settings))
		}
		s := settings[i]
		ok := s.parse(text)
		if ok {
			_, ok = s.settle()
		}
		if !ok && strings.Contains(text, "=") {
			return c, fmt.Errorf("weft: WEFT: %s is %q; separate settings with commas", s.key, text)
		}
		if !ok {
			return c, fmt.Errorf("weft: WEFT: %s is %q, want %s", s.key, text, s.want)
		}
	}
	return c, nil
}

func trim(s string) string { return strings.Trim(s, " \t\r\n\"'") }

func keys(settings []setting) string {
	var names []string
	for _, s := range settings {
		names = append(names, s.key)
	}
	return strings.Join(names, ", ")
}

// choice is a setting whose first option is the default.
func choice(key string, field *string, options ...string) setting {
	return setting{
		key:   key,
		want:  "one of " + strings.Join(options, ", "),
		parse: func(text string) bool { *field = text; return text != "" },
		settle: func() (string, bool) {
			*field = cmp.Or(strings.ToLower(trim(*field)), options[0])
			return *field, slices.Contains(options, *field)
		},
	}
}

// count is a setting whose default, 0, is left for its reader to interpret.
func count(key string, field *int, most int) setting {
	return setting{
		key:  key,
		want: fmt.Sprintf("a whole number from 1 to %d, or 0 for the default", most),
		parse: func(text string) bool {
			n, err := strconv.Atoi(text)
			*field = n
			return err == nil
		},
		settle: func() (string, bool) { return strconv.Itoa(*field), 0 <= *field && *field <= most },
	}
}

func duration(key string, field *time.Duration, byDefault time.Duration) setting {
	return setting{
		key:  key,
		want: "a duration such as " + byDefault.String(),
		parse: func(text string) bool {
			d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
			*field = d
			return err == nil
		},
		settle: func() (string, bool) {
			*field = cmp.Or(*field, byDefault)
			return field.String(), *field > 0
		},
	}
}

// subset is a setting that takes any of its options, joined by plus signs. The first
// is the default.
func subset(key string, field *string, options ...string) setting {
	s := choice(key, field, options...)
	s.want = "any of " + strings.Join(options, ", ") + ", joined by +"
	s.settle = func() (string, bool) {
		*field = cmp.Or(strings.ToLower(strings.ReplaceAll(trim(*field), " ", "")), options[0])
		unknown := func(word string) bool { return !slices.Contains(options, word) }
		return *field, !slices.ContainsFunc(strings.Split(*field, "+"), unknown)
	}
	return s
}

func path(key string, field *string) setting {
	return setting{
		key:    key,
		want:   "the path of a folder",
		parse:  func(text string) bool { *field = text; return text != "" },
		settle: func() (string, bool) { return *field, true },
	}
}

func size(key string, field *int64, byDefault int64) setting {
	return setting{
		key:  key,
		want: SizeForm,
		parse: func(text string) (ok bool) {
			*field, ok = ParseSize(text)
			return ok
		},
		settle: func() (string, bool) {
			*field = cmp.Or(*field, byDefault)
			return strconv.FormatInt(*field, 10), *field >= 0
		},
	}
}

// SizeForm describes what ParseSize accepts.
const SizeForm = "a whole number of bytes, KiB, MiB, GiB or TiB, such as 64MiB"

// ParseSize reads a size as GOMEMLIMIT has it, or as Java does: 64m is 64MiB. It
// refuses 64MB, which could be either of two sizes.
func ParseSize(text string) (bytes int64, ok bool) {
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, " bikmgt")
	unit, shift := strings.TrimSpace(text[len(digits):]), 0
	if unit != "" && unit != "b" {
		shift = 10 * (1 + slices.Index([]string{"k", "m", "g", "t"}, strings.TrimSuffix(unit, "ib")))
		if shift == 0 {
			return 0, false
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	return n << shift, err == nil && n >= 0 && n <= math.MaxInt64>>shift
}
