"""The Redis store's atomic steps, in Lua.

A script does not roll back, so each checks everything before it writes. The `#!lua` line makes a server that is
out of memory refuse a script whole, except for the linker's own, which are what frees memory again. Each is safe to
repeat, since a retry can follow a write that succeeded.
"""

KEY_TYPES = {
    "meta": "hash",
    "sources": "hash",
    "recent": "zset",
    "observations": "stream",
    "readers": "hash",
    "requests": "hash",
    "gallery": "hash",
    "events": "stream",
    "next_gallery": "hash",  # these two are filled by `reembed`, and then take the others' place
    "next_observations": "stream",
    "lease": "string",
}

KEPT_STARTUPS = 10_000  # the most recently heard, by which repeats are known
READER_AWAY_S = 3600  # after which nothing more is kept for it

# ARGV starts with the format version and the model's fingerprint.
_CHECKS = f"""
local {", ".join(KEY_TYPES)} = unpack(KEYS)
for index, wanted in ipairs({{{", ".join(map(repr, KEY_TYPES.values()))}}}) do
  local found = redis.call('TYPE', KEYS[index]).ok
  if found ~= 'none' and found ~= wanted then return redis.error_reply(KEYS[index] .. ' holds other data') end
end
local origin = redis.call('HMGET', meta, 'version', 'fingerprint')
if not origin[1] then
  redis.call('HSET', meta, 'version', ARGV[1], 'fingerprint', ARGV[2])
elseif origin[1] ~= ARGV[1] or origin[2] ~= ARGV[2] then
  return redis.error_reply('another model or release now owns this store, as after `reid-pipeline reembed`')
end
local function id(position) return string.format('%d-0', position) end
"""
_FEEDS = f"#!lua{_CHECKS}"
_LINKS = f"#!lua flags=allow-oom{_CHECKS}"

BEGIN = f"""{_FEEDS}
return redis.call('HINCRBY', sources, ARGV[3], 1)
"""

APPEND = f"""{_FEEDS}
local source, sequence, observation = unpack(ARGV, 3)
if tonumber(redis.call('HGET', sources, source) or 0) >= tonumber(sequence) then return end
local position = redis.call('HINCRBY', meta, 'appended', 1)
redis.call('HSET', sources, source, sequence)
redis.call('XADD', observations, id(position), 'data', observation)
if redis.call('ZADD', recent, position, source) == 1 and redis.call('ZCARD', recent) > {KEPT_STARTUPS} then
  redis.call('HDEL', sources, redis.call('ZPOPMIN', recent)[1])
end
"""

BOOKMARK = f"""{_LINKS}
redis.call('HSET', readers, ARGV[3], ARGV[4] .. ' ' .. redis.call('TIME')[1])
"""

SUBMIT = f"""{_LINKS}
redis.call('HSET', requests, ARGV[3], ARGV[4])
"""

# An idle linker asks many times a second, so the lease is written only once a tenth of it has passed.
# What a killed `reembed` has left goes before a new linker's first commit, which may be a `forget`.
ACQUIRE = f"""{_LINKS}
local owner, lease_ms = unpack(ARGV, 3)
local holder = redis.call('GET', lease)
if holder and holder ~= owner then return end
if redis.call('PTTL', lease) < 0.9 * lease_ms then redis.call('SET', lease, owner, 'PX', lease_ms) end
if redis.call('HGET', meta, 'owner') ~= owner then
  redis.call('HSET', meta, 'owner', owner)
  redis.call('HINCRBY', meta, 'token', 1)
  redis.call('UNLINK', next_gallery, next_observations)
end
return tonumber(redis.call('HGET', meta, 'token'))
"""

RELEASE = """#!lua flags=allow-oom
if redis.call('GET', KEYS[#KEYS]) == ARGV[3] then redis.call('DEL', KEYS[#KEYS]) end
"""

# After the named arguments come the events, the pairs of position and observation to put in place of what is there,
# and the pairs of key and record. An empty record deletes.
COMMIT = f"""{_LINKS}
local token, name, position, answered, least, most, kept_events, event_count, erases, erased_count = unpack(ARGV, 3, 12)
if redis.call('HGET', meta, 'token') ~= token then return 0 end
if redis.call('HGET', meta, 'commit') == name then return 1 end
redis.call('HSET', meta, 'commit', name)
redis.call('HDEL', requests, answered)

if position ~= '' then
  redis.call('HSET', meta, 'position', position)
  local read, now_s, marks = position - least, redis.call('TIME')[1], redis.call('HGETALL', readers)
  for index = 1, #marks, 2 do
    local mark, marked_s = string.match(marks[index + 1], '(%d+) (%d+)')
    if now_s - (marked_s or 0) > {READER_AWAY_S} then
      redis.call('HDEL', readers, marks[index])
    else
      read = math.min(read, tonumber(mark))
    end
  end
  redis.call('XTRIM', observations, 'MINID', id(math.max(read, position - most, 0) + 1))
end

local first_erased = 13 + event_count
local first_change = first_erased + 2 * erased_count
if first_erased > 13 then redis.call('XTRIM', events, 'MAXLEN', kept_events) end
for index = 13, first_erased - 1 do
  redis.call('XADD', events, id(redis.call('HINCRBY', meta, 'events', 1)), 'json', ARGV[index])
end

-- XDEL and XTRIM only flag an entry, and leave its bytes among its neighbours'. So the stream is made anew.
if erases == '1' then
  local entries, clean = redis.call('XRANGE', observations, '-', '+'), {{}}
  for index = first_erased, first_change - 1, 2 do clean[id(ARGV[index])] = ARGV[index + 1] end
  redis.call('DEL', observations)
  for _, entry in ipairs(entries) do
    redis.call('XADD', observations, entry[1], 'data', clean[entry[1]] or entry[2][2])
  end
end

for index = first_change, #ARGV, 2 do
  if ARGV[index + 1] == '' then
    redis.call('HDEL', gallery, ARGV[index])
  else
    redis.call('HSET', gallery, ARGV[index], ARGV[index + 1])
  end
end
return 1
"""

# After the token and the key's name come pairs: of key and record, or of position and observation.
STAGE = f"""{_FEEDS}
if redis.call('HGET', meta, 'token') ~= ARGV[3] then return 0 end
for index = 5, #ARGV, 2 do
  local name, data = ARGV[index], ARGV[index + 1]
  if ARGV[4] == 'gallery' then
    redis.call('HSET', next_gallery, name, data)
  elseif #redis.call('XRANGE', next_observations, id(name), id(name)) == 0 then
    redis.call('XADD', next_observations, id(name), 'data', data)
  end
end
return 1
"""

SWITCH = f"""{_LINKS}
local token, appended, fingerprint = unpack(ARGV, 3)
if redis.call('HGET', meta, 'token') ~= token then return 0 end
if (redis.call('HGET', meta, 'appended') or '0') ~= appended then
  redis.call('UNLINK', next_gallery, next_observations)
  return 0
end
for staged, key in pairs({{[next_gallery] = gallery, [next_observations] = observations}}) do
  redis.call('UNLINK', key)
  if redis.call('EXISTS', staged) == 1 then redis.call('RENAME', staged, key) end
end
redis.call('HSET', meta, 'fingerprint', fingerprint)
return 1
"""
