import Foundation

extension Config {
    /// Veyyon's defaults.
    public init() {
        self = defaultConfig()
    }

    /// Veyyon's defaults, with the changes that `configure` makes.
    public init(_ configure: (inout Config) throws -> Void) rethrows {
        self.init()
        try configure(&self)
    }

    /// Reads JSON text. An unknown key throws.
    public init(json: String) throws {
        self = try parseConfig(json: json)
    }

    /// Reads a `.json` or `.toml` file. An unknown key throws.
    public init(path: String) throws {
        self = try readConfig(path: path)
    }
}

/// Tools whose arguments have the usual names: `config.tools = ["bash": .shell]`.
extension VeyyonTool {
    public static let read = Self(kind: .read)
    public static let write = Self(kind: .write)
    public static let shell = Self(kind: .shell)
    public static let network = Self(kind: .network)
    public static let delegate = Self(kind: .delegate)
}

extension Program {
    /// The defaults for a program, with the changes that `configure` makes.
    public init(_ configure: (inout Program) throws -> Void) rethrows {
        self = defaultProgram()
        try configure(&self)
    }
}

extension Usage {
    /// Reads a provider's usage report, or a whole response that holds one.
    public init(format: UsageFormat, json: String) throws {
        self = try parseUsage(format: format, json: json)
    }
}

extension VeyyonSession {
    /// Starts a session in memory, with a config of its own.
    public convenience init(_ config: Config = Config()) throws {
        try self.init(config: LoadedConfig(config: config))
    }
}

extension VeyyonError: LocalizedError, CustomStringConvertible {
    public var description: String {
        switch self {
        case .Config(let message), .Input(let message), .UnknownId(let message), .Limit(let message),
            .Snapshot(let message), .NewerVersion(let message), .Storage(let message), .Locked(let message):
            message
        }
    }

    public var errorDescription: String? { description }
}

extension VeyyonRequest: Identifiable {}
extension RequestOption: Identifiable {}
extension Finding: Identifiable {}
