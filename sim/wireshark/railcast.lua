-- Wireshark dissector for railcast's header: wireshark -X lua_script:railcast.lua FILE.pcapng
local railcast = Proto("railcast", "railcast broadcast")

local commands = { "relay", "keep", "lost", "overdue", "pending", "gone", "again" }
local fields = {
  command = ProtoField.uint8("railcast.command", "Command", base.DEC, commands),
  tag = ProtoField.uint8("railcast.tag", "Tag", base.HEX),
  size = ProtoField.uint16("railcast.size", "Data size"),
  offset = ProtoField.uint64("railcast.offset", "Offset"),
  length = ProtoField.uint64("railcast.length", "Length of the range"),
  data = ProtoField.bytes("railcast.data", "Data"),
}
railcast.fields = fields

function railcast.dissector(bytes, packet, tree)
  if bytes:len() < 10 then return 0 end
  -- A damaged size field may point past the frame.
  local command, size = bytes(0, 1):uint(), math.min(bytes(2, 2):uint(), bytes:len() - 10)
  local header = tree:add(railcast, bytes(0, 10 + size))
  header:add(fields.command, bytes(0, 1))
  header:add(fields.tag, bytes(1, 1))
  header:add(fields.size, bytes(2, 2))
  header:add(fields.offset, bytes(4, 6))
  local length = size
  if command > 2 and size == 8 then
    length = bytes(10, 8):uint64()
    header:add(fields.length, bytes(10, 8))
  elseif size > 0 then
    header:add(fields.data, bytes(10, size))
  end
  packet.cols.protocol = "railcast"
  packet.cols.info = string.format("%s: %s bytes at %s", commands[command] or "command " .. command, tostring(length), tostring(bytes(4, 6):uint64()))
  return 10 + size
end

DissectorTable.get("ethertype"):add(0x88b5, railcast)
