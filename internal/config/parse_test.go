package config

import (
	"strings"
	"testing"
	"time"
)

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	for _, env := range []string{
		"engine=portable,carriers=4,timeslice=5ms",
		" Engine = Portable , CARRIERS=4, timeslice = 5 MS,",
		"\"engine=portable,carriers='4',,timeslice=5ms\"\r\n",
		"carriers=1,engine=portable,timeslice=5000us,carriers=+4",
	} {
		c, err := Resolve(Config{Carriers: 9, Poller: " EPOLL "}, env)
		if err != nil || c.Engine != "portable" || c.Carriers != 4 || c.TimeSlice != 5*time.Millisecond || c.Poller != "epoll" || c.PinThreshold != 20*time.Millisecond {
			t.Errorf("%q: %+v, %v", env, c, err)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for env, want := range map[string]string{
		"engin=asm":                     `no setting "engin"`,
		"portable":                      `no setting "portable"`,
		"engine":                        `engine is ""`,
		"engine=fast":                   "one of auto, asm, portable",
		"engine=asm carriers=2":         "with commas",
		"engine=asm;carriers=2":         "with commas",
		"carriers=-1":                   `carriers is "-1"`,
		"carriers=two":                  "a whole number",
		"carriers=99999999999999999999": "a whole number",
		"timeslice=10":                  "a duration such as 10ms",
		"timeslice=-1s":                 `timeslice is "-1s"`,
	} {
		if _, err := Resolve(Config{}, env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", env, err, want)
		}
	}
}
