// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "Bench",
    platforms: [.macOS(.v14)],
    dependencies: [.package(name: "Veyyon", path: "../../../bindings-swift")],
    targets: [.executableTarget(name: "Bench", dependencies: ["Veyyon"], path: "Sources")]
)
