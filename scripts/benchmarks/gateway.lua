-- For wrk: each call has an id and a message of its own, and a reply counts only if it has both.
local threads = {}
local next_id = 0
local awaited = {}
local head
correct = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  head = wrk.format("POST"):gsub("\r\n\r\n$", "\r\nContent-Length: ")
end

function request()
  next_id = next_id + 1
  local id = tostring(next_id)
  local body = '{"jsonrpc":"2.0","id":' .. id .. ',"method":"tools/call","params":'
    .. '{"name":"echo","arguments":{"message":"hello number ' .. id .. '"}}}'
  awaited[id] = true
  return head .. #body .. "\r\n\r\n" .. body
end

function response(status, headers, body)
  local id = status == 200 and body:match('"id":(%d+)')
  if id and awaited[id] and body:find('"text":"hello number ' .. id .. '"', 1, true) then
    awaited[id] = nil
    correct = correct + 1
  end
end

function done(summary)
  local count = threads[1]:get("correct")
  print(string.format("result %d %d %d", count, summary.requests, summary.duration))
end
