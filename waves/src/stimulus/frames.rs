//! Frames as bytes. They share no code with the circuits, so that they can judge them.

/// `length` bytes that count up and never repeat within a beat's reach.
pub fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251 + 1) as u8).collect()
}

/// `body`, padded to 60 bytes.
pub fn padded(body: &[u8]) -> Vec<u8> {
    let mut frame = body.to_vec();
    frame.resize(body.len().max(60), 0);
    frame
}

/// `body` as it is, with its FCS.
pub fn sealed(body: &[u8]) -> Vec<u8> {
    const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    [body, &CRC.checksum(body).to_le_bytes()].concat()
}

/// `body` as it goes on the line: padded, with its FCS.
pub fn with_fcs(body: &[u8]) -> Vec<u8> {
    sealed(&padded(body))
}

/// The address of `node` on `rail`.
pub fn address(rail: u8, node: u16) -> [u8; 6] {
    let [high, low] = node.to_be_bytes();
    [2, 0, 0, rail, high, low]
}

/// A railcast frame's header and data, without padding or FCS.
pub fn body(
    rail: u8,
    (src, dst): (u16, u16),
    [command, tag]: [u8; 2],
    offset: u64,
    data: &[u8],
) -> Vec<u8> {
    let size = (data.len() as u16).to_be_bytes();
    [
        &address(rail, dst)[..],
        &address(rail, src),
        &[0x88, 0xb5, command, tag],
        &size,
        &offset.to_be_bytes()[2..],
        data,
    ]
    .concat()
}
