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

# ARGV starts with the format version, the model's fingerprint, and an epoch in case one has to begin.
_CHECKS = f"""
local {", ".join(KEY_TYPES)} = unpack(KEYS)
for index, wanted in ipairs({{{", ".join(map(repr, KEY_TYPES.values()))}}}) do
  local found = redis.call('TYPE', KEYS[index]).ok
  if found ~= 'none' and found ~= wanted then return redis.error_reply(KEYS[index] .. ' holds other data') end
end
local version, model = unpack(redis.call('HMGET', meta, 'version', 'fingerprint'))
if version and (tonumber(version) > tonumber(ARGV[1]) or model ~= ARGV[2]) then
  return redis.error_reply('another model or release now owns this store, as after `reid-pipeline reembed`')
end
local function get(field) return redis.call('HGET', meta, field) or '' end
local function begin_epoch()
  redis.call('HSET', meta, 'since', tonumber(get('events')) or 0, 'epoch', string.sub(get('epoch'), -32) .. ARGV[3])
end
if version ~= ARGV[1] then
  redis.call('HSET', meta, 'version', ARGV[1], 'fingerprint', ARGV[2])
  begin_epoch()
end
local function id(position) return string.format('%d-0', position) end
"""
_FEEDS = f"#!lua{_CHECKS}"
_LINKS = f"#!lua flags=allow-oom{_CHECKS}"

BEGIN = f"""{_FEEDS}
return redis.call('HINCRBY', sources, ARGV[4], 1)
"""

APPEND = f"""{_FEEDS}
local source, sequence, observation = unpack(ARGV, 4)
if tonumber(redis.call('HGET', sources, source) or 0) >= tonumber(sequence) then return end
local position = redis.call('HINCRBY', meta, 'appended', 1)
redis.call('HSET', sources, source, sequence)
redis.call('XADD', observations, id(position), 'data', observation)
if redis.call('ZADD', recent, position, source) == 1 and redis.call('ZCARD', recent) > {KEPT_STARTUPS} then
  redis.call('HDEL', sources, redis.call('ZPOPMIN', recent)[1])
end
"""

RESERVE = f"""{_LINKS}
redis.call('HSET', meta, 'reserved', math.max(tonumber(get('reserved')) or 0, tonumber(ARGV[4])))
if get('epoch') == ARGV[5] then begin_epoch() end
"""

BOOKMARK = f"""{_LINKS}
redis.call('HSET', readers, ARGV[4], ARGV[5] .. ' ' .. redis.call('TIME')[1])
"""

SUBMIT = f"""{_LINKS}
redis.call('HSET', requests, ARGV[4], ARGV[5])
"""

# An idle linker asks many times a second, so the lease is written only once a tenth of it has passed.
# What a killed `reembed` has left goes before a new linker's first commit, which may be a `forget`.
ACQUIRE = f"""{_LINKS}
local owner, lease_ms = unpack(ARGV, 4)
local holder = redis.call('GET', lease)
if holder and holder ~= owner then return end
if redis.call('PTTL', lease) < 0.9 * lease_ms then redis.call('SET', lease, owner, 'PX', lease_ms) end
if get('owner') ~= owner then
  redis.call('HSET', meta, 'owner', owner)
  redis.call('HINCRBY', meta, 'token', 1)
  redis.call('UNLINK', next_gallery, next_observations)
end
return tonumber(get('token'))
"""

RELEASE = """#!lua flags=allow-oom
if redis.call('GET', KEYS[#KEYS]) == ARGV[4] then redis.call('DEL', KEYS[#KEYS]) end
"""

# After the named arguments come four lists of pairs, each after its length: the new events, the records, and what a
# purge leaves of observations and of events, by position. An empty value deletes. `purges` counts the streams.
COMMIT = f"""{_LINKS}
local token, follows, name, position, answered, least, most, kept_events, purges = unpack(ARGV, 4, 12)
if get('commit') == name then return 1 end
if get('token') ~= token or get('commit') ~= follows then return 0 end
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

local at = 13
local function each_pair(use)
  local count = tonumber(ARGV[at])
  for index = at + 1, at + 2 * count, 2 do use(ARGV[index], ARGV[index + 1]) end
  at = at + 1 + 2 * count
  return count
end

-- XDEL and XTRIM only flag an entry, and leave its bytes among its neighbours'. So a purge makes the stream anew.
local function rewrite(stream, field, pieces, is_purged)
  local left = {{}}
  if each_pair(function(position, value) left[position] = value end) == 0 and not is_purged then return end
  local entries, groups = redis.call('XRANGE', stream, '-', '+'), redis.pcall('XINFO', 'GROUPS', stream)
  redis.call('DEL', stream)
  for _, entry in ipairs(entries) do
    local position, part = string.match(entry[1], '(%d+)-(%d+)')
    if not left[position] then
      redis.call('XADD', stream, entry[1], field, entry[2][2])
    elseif part == '0' then
      for value in string.gmatch(left[position], pieces) do
        redis.call('XADD', stream, position .. '-*', field, value)
      end
    end
  end
  for _, group in ipairs(groups) do redis.call('XGROUP', 'CREATE', stream, group[2], group[8], 'MKSTREAM') end
end

if ARGV[at] ~= '0' and redis.call('XTRIM', events, 'MAXLEN', kept_events) > 0 then
  redis.call('HSET', meta, 'trimmed', get('events') - kept_events)
end
each_pair(function(field, line)
  redis.call('XADD', events, id(redis.call('HINCRBY', meta, 'events', 1)), field, line)
end)
each_pair(function(key, record)
  if record == '' then redis.call('HDEL', gallery, key) else redis.call('HSET', gallery, key, record) end
end)
rewrite(observations, 'data', '.+', purges ~= '0')
rewrite(events, 'json', '[^\\n]+', purges == '2')
return 1
"""

# After the token and the key's name come pairs: of key and record, or of position and observation.
STAGE = f"""{_FEEDS}
if get('token') ~= ARGV[4] then return 0 end
for index = 6, #ARGV, 2 do
  local name, data = ARGV[index], ARGV[index + 1]
  if ARGV[5] == 'gallery' then
    redis.call('HSET', next_gallery, name, data)
  elseif #redis.call('XRANGE', next_observations, id(name), id(name)) == 0 then
    redis.call('XADD', next_observations, id(name), 'data', data)
  end
end
return 1
"""

SWITCH = f"""{_LINKS}
local token, appended, fingerprint = unpack(ARGV, 4)
if get('token') ~= token then return 0 end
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
