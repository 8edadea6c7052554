package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

const (
	outputJSON   = "json"
	outputYAML   = "yaml"
	outputTree   = "tree"
	outputDot    = "dot"
	outputReport = "report"
)

// choiceFlag takes one of a few words, in any letter case.
type choiceFlag struct {
	chosen  string
	choices []string
}

// addOutputFlag adds -o. The first of its choices is the default.
func addOutputFlag(cmd *cobra.Command, choices ...string) *choiceFlag {
	flag := &choiceFlag{chosen: choices[0], choices: choices}
	cmd.Flags().VarP(flag, "output", "o", "Output format: "+strings.Join(choices, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

// addOptionalChoice adds a flag that is off by default, and that stands for its first choice if it has no value.
func addOptionalChoice(cmd *cobra.Command, name, usage string, choices ...string) *choiceFlag {
	flag := &choiceFlag{choices: choices}
	cmd.Flags().VarPF(flag, name, "", usage).NoOptDefVal = choices[0]
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

// requireEquals refuses "--flag value" for a flag whose value is optional, since the value would be read as an argument.
func (f *choiceFlag) requireEquals(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, choice := range f.choices {
			if slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, choice) }) {
				return usageError(cmd, fmt.Sprintf("write --%s=%s, with the equals sign", name, choice))
			}
		}
		return nil
	}
}

func (f *choiceFlag) String() string { return f.chosen }
func (f *choiceFlag) Type() string   { return "string" }

func (f *choiceFlag) Set(value string) error {
	i := slices.IndexFunc(f.choices, func(choice string) bool { return strings.EqualFold(choice, value) })
	if i < 0 {
		return fmt.Errorf("must be one of %s", strings.Join(f.choices, ", "))
	}
	f.chosen = f.choices[i]
	return nil
}

// printText escapes control characters, since the text quotes what others wrote.
func printText(out io.Writer, text string) error {
	var safe strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	_, err := io.WriteString(out, safe.String())
	return err
}

func warn(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", printable(warning))
	}
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	return encoder.Encode(value)
}

func printYAML(out io.Writer, value any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// printable quotes a key, which anyone who writes a source can choose, unless it is safe in a terminal and visible.
func printable(key string) string {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(key)
	}
	return key
}
