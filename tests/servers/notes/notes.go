// Reads a note. The arguments are "flawed" or "sound", and the folder of notes.
package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

func read(file string) ([]byte, error) {
	wanted, err := filepath.EvalSymlinks(filepath.Join(os.Args[2], file))
	if err == nil && os.Args[1] == "sound" && !strings.HasPrefix(wanted, os.Args[2]+"/") {
		return nil, errors.New("outside the notes")
	}
	return os.ReadFile(wanted)
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var request struct {
			ID     any
			Method string
			Params struct{ Arguments struct{ File string } }
		}
		if input.Decode(&request) != nil || request.ID == nil {
			continue
		}
		reply := object{"jsonrpc": "2.0", "id": request.ID}
		switch request.Method {
		case "initialize":
			reply["result"] = object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}}}
		case "tools/list":
			schema := object{"properties": object{"file": object{"type": "string"}}}
			reply["result"] = object{"tools": []object{{"name": "read", "inputSchema": schema}}}
		case "tools/call":
			text, err := read(request.Params.Arguments.File)
			reply["result"] = object{"content": []object{{"type": "text", "text": string(text)}}, "isError": err != nil}
		default:
			reply["error"] = object{"code": -32601, "message": "Method not found"}
		}
		json.NewEncoder(os.Stdout).Encode(reply)
	}
}
