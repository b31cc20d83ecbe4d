// Runs the manual's examples on the files in the working folder. tests/it/backends/examples.rs describes them.
package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
)

func rows(file string) (rows [][]string) {
	text, err := os.ReadFile(file)
	if err != nil {
		panic(err)
	}
	for _, line := range strings.Split(string(text), "\n") {
		rows = append(rows, strings.Split(line, "\t"))
	}
	return rows
}

func main() {
	for _, row := range rows("users.tsv") {
		token, err := signToken(row[0], row[1], row[2])
		if err != nil {
			panic(err)
		}
		fmt.Println(token)
	}
	for _, row := range rows("requests.tsv") {
		headers := http.Header{}
		for _, line := range row[2:] {
			name, value, _ := strings.Cut(line, ": ")
			headers.Set(name, value)
		}
		fmt.Println(isFromRollcall(row[0], headers, []byte(row[1])))
	}
}
