package metrics

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// atLeast ends the key of the lower bound on a metric that only part of the input supports.
const atLeast = "_at_least"

// Marshal writes one JSON object that has the members of head, the metrics, and the members of tail, which may be nil.
// Types that carry a score use it, so that metrics have the same keys everywhere. What is not known is null, never 0.
func Marshal(head any, m *Metrics, tail any) ([]byte, error) { return marshal(head, m, tail, false) }

// MarshalBrief is Marshal without the details that are 0 or are rates.
func (m *Metrics) MarshalBrief(head any) ([]byte, error) { return marshal(head, m, nil, true) }

func marshal(head any, m *Metrics, tail any, brief bool) ([]byte, error) {
	object, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	object = object[:len(object)-1]
	for i := range list {
		k := &list[i]
		value, certainty := k.Of(m)
		if brief && k.IsDetail() && (value == 0 || k.IsRate()) {
			continue
		}
		object = appendKey(object, k.Key)
		if certainty != Known {
			object = append(object, "null"...)
		}
		if certainty == AtLeast {
			object = appendKey(object, k.Key+atLeast)
		}
		if certainty != Unknown {
			object = strconv.AppendFloat(object, Millionths(value), 'f', -1, 64)
		}
	}
	if tail == nil {
		return append(object, '}'), nil
	}
	rest, err := json.Marshal(tail)
	if err != nil {
		return nil, err
	}
	object = append(object, ',')
	return append(object, rest[1:]...), nil
}

func appendKey(object []byte, key string) []byte {
	if len(object) > len("{") {
		object = append(object, ',')
	}
	object = append(object, '"')
	object = append(object, key...)
	return append(object, `":`...)
}

// largestValue is the largest whole number that a float64 holds exactly.
const largestValue = 1 << 53

// Unmarshal is the reverse of Marshal: it reads the metrics into m, and the other members into rest.
func Unmarshal(object []byte, m *Metrics, rest any) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(object, &members); err != nil {
		return err
	}
	*m = Metrics{}
	for i := range list {
		k := &list[i]
		text, bounded := members[k.Key+atLeast]
		if !bounded {
			text = members[k.Key]
		}
		if k.IsRate() || len(text) == 0 || string(text) == "null" {
			continue
		}
		value, err := strconv.ParseFloat(string(text), 64)
		if err != nil || value < 0 || value > largestValue {
			return fmt.Errorf("%s is not a number of 0 or more", k.Key)
		}
		k.Set(m, value)
	}
	upgrade(m, members)
	return json.Unmarshal(object, rest)
}
