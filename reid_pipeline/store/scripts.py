"""The Redis store's atomic steps, in Lua.

A script does not roll back, so each checks everything before it writes. The `#!lua` line makes a server that is
out of memory refuse the script whole. Each is safe to repeat, since a retry can follow a write that succeeded.
"""

KEY_TYPES = {
    "meta": "hash",
    "sources": "hash",
    "observations": "stream",
    "gallery": "hash",
    "events": "stream",
    "lease": "string",
}

# ARGV starts with the format version and the model's fingerprint.
_CHECKS = f"""#!lua
local {", ".join(KEY_TYPES)} = unpack(KEYS)
for index, wanted in ipairs({{{", ".join(map(repr, KEY_TYPES.values()))}}}) do
  local found = redis.call('TYPE', KEYS[index]).ok
  if found ~= 'none' and found ~= wanted then return redis.error_reply(KEYS[index] .. ' holds other data') end
end
local origin = redis.call('HMGET', meta, 'version', 'fingerprint')
if not origin[1] then
  redis.call('HSET', meta, 'version', ARGV[1], 'fingerprint', ARGV[2])
elseif origin[1] ~= ARGV[1] or origin[2] ~= ARGV[2] then
  return redis.error_reply('another model or release now owns this store')
end
"""

BEGIN = (
    _CHECKS
    + """
return redis.call('HINCRBY', sources, ARGV[3], 1)
"""
)

APPEND = (
    _CHECKS
    + """
local source, sequence, observation = unpack(ARGV, 3)
if tonumber(redis.call('HGET', sources, source) or 0) >= tonumber(sequence) then return end
redis.call('HSET', sources, source, sequence)
redis.call('XADD', observations, string.format('%d-0', redis.call('HINCRBY', meta, 'appended', 1)), 'data', observation)
"""
)

ACQUIRE = (
    _CHECKS
    + """
local owner, lease_ms = unpack(ARGV, 3)
local holder = redis.call('GET', lease)
if holder and holder ~= owner then return end
redis.call('SET', lease, owner, 'PX', lease_ms)
if redis.call('HGET', meta, 'owner') ~= owner then
  redis.call('HSET', meta, 'owner', owner)
  redis.call('HINCRBY', meta, 'token', 1)
end
return tonumber(redis.call('HGET', meta, 'token'))
"""
)

RELEASE = """#!lua
if redis.call('GET', KEYS[#KEYS]) == ARGV[3] then redis.call('DEL', KEYS[#KEYS]) end
"""

# After the count of events come the events, and then pairs of key and record. An empty record deletes.
COMMIT = (
    _CHECKS
    + """
local token, name, position, count = unpack(ARGV, 3, 6)
if redis.call('HGET', meta, 'token') ~= token then return 0 end
if redis.call('HGET', meta, 'commit') == name then return 1 end
redis.call('HSET', meta, 'commit', name)
if position ~= '' then redis.call('HSET', meta, 'position', position) end
for index = 7, 6 + count do
  redis.call('XADD', events, string.format('%d-0', redis.call('HINCRBY', meta, 'events', 1)), 'json', ARGV[index])
end
for index = 7 + count, #ARGV, 2 do
  if ARGV[index + 1] == '' then
    redis.call('HDEL', gallery, ARGV[index])
  else
    redis.call('HSET', gallery, ARGV[index], ARGV[index + 1])
  end
end
return 1
"""
)
