import Foundation

/// A transcript's JSON, with exact integers.
enum JSON: Equatable, Codable {
    case null
    case bool(Bool)
    case number(UInt64)
    case string(String)
    case array([JSON])
    case object([String: JSON])

    init(from decoder: any Decoder) throws {
        let one = try decoder.singleValueContainer()
        self =
            if one.decodeNil() { .null }
            else if let value = try? one.decode(String.self) { .string(value) }
            else if let value = try? one.decode(Bool.self) { .bool(value) }
            else if let value = try? one.decode(UInt64.self) { .number(value) }
            else if let value = try? one.decode([JSON].self) { .array(value) }
            else { .object(try one.decode([String: JSON].self)) }
    }

    func encode(to encoder: any Encoder) throws {
        var one = encoder.singleValueContainer()
        switch self {
        case .null: try one.encodeNil()
        case .bool(let value): try one.encode(value)
        case .number(let value): try one.encode(value)
        case .string(let value): try one.encode(value)
        case .array(let value): try one.encode(value)
        case .object(let value): try one.encode(value)
        }
    }

    /// Reads a Swift value's own fields, so that the comparison owes nothing to Rust's serialiser.
    init(reflecting value: Any) {
        let mirror = Mirror(reflecting: value)
        let first = mirror.children.first
        switch (value, mirror.displayStyle) {
        case (_, .optional): self = first.map { JSON(reflecting: $0.value) } ?? .null
        case (_, .collection): self = .array(mirror.children.map { JSON(reflecting: $0.value) })
        case (let value as String, _): self = .string(value)
        case (let value as Bool, _): self = .bool(value)
        case (let value as any BinaryInteger, _): self = .number(UInt64(value))
        case (is any CaseIterable, _): self = .string("\(value)")
        case (_, .enum):
            let type = JSON.string(snakeCase(first?.label ?? "\(value)"))
            self = .object(["type": type].merging(first.map { fields(of: $0.value) } ?? [:]) { $1 })
        default: self = .object(fields(of: value))
        }
    }

    subscript(key: String) -> JSON { if case .object(let fields) = self { fields[key] ?? .null } else { .null } }
    var maybe: JSON? { self == .null ? nil : self }
    var text: String { if case .string(let text) = self { text } else { "" } }
    var count: UInt64 { if case .number(let count) = self { count } else { 0 } }
    var items: [JSON] { if case .array(let items) = self { items } else { [] } }
    var encoded: String { String(decoding: try! JSONEncoder().encode(self), as: UTF8.self) }

    func word<Word: CaseIterable>() -> Word { Word.allCases.first { "\($0)" == text }! }
}

private func fields(of value: Any) -> [String: JSON] {
    let children = Mirror(reflecting: value).children
    return Dictionary(uniqueKeysWithValues: children.map { (snakeCase($0.label!), JSON(reflecting: $0.value)) })
}

private func snakeCase(_ name: String) -> String {
    name.enumerated().map { ($1.isUppercase && $0 > 0 ? "_" : "") + $1.lowercased() }.joined()
}
