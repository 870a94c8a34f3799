// swift-tools-version: 6.0
// Run ./build first: it makes Library/ and Sources/Veyyon/Generated/.
import Foundation
import PackageDescription

if !FileManager.default.fileExists(atPath: Context.packageDirectory + "/Library") {
    fatalError("Veyyon's Rust half is not built yet. Run \(Context.packageDirectory)/build first.")
}

#if os(macOS)
    let rust = Target.binaryTarget(name: "VeyyonFFI", path: "Library/VeyyonFFI.xcframework")
#else
    let rust = Target.target(
        name: "VeyyonFFI",
        path: "Library/VeyyonFFI",
        linkerSettings: [
            .unsafeFlags(["-L", Context.packageDirectory + "/Library"]),
            .linkedLibrary("veyyon_swift"),
            // Swift 6.0's libswiftObservation.so names a function that no library exports.
            .unsafeFlags(["-Xlinker", "--allow-shlib-undefined"]),
        ]
    )
#endif

let package = Package(
    name: "Veyyon",
    platforms: [.macOS(.v14)],
    products: [.library(name: "Veyyon", targets: ["Veyyon"])],
    targets: [
        rust,
        .target(name: "Veyyon", dependencies: ["VeyyonFFI"]),
        .testTarget(name: "VeyyonTests", dependencies: ["Veyyon"]),
    ]
)
