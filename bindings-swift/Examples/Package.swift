// swift-tools-version: 6.0
import PackageDescription

let veyyon = Target.Dependency.product(name: "Veyyon", package: "Veyyon")

let package = Package(
    name: "Examples",
    platforms: [.macOS(.v14)],
    dependencies: [.package(name: "Veyyon", path: "..")],
    targets: [
        .executableTarget(name: "GoalHost", dependencies: [veyyon]),
        .executableTarget(name: "StatusApp", dependencies: [veyyon]),
    ]
)
