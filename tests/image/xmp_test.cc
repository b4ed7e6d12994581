#include "image/xmp.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/workers.h"

namespace tiepoint {
namespace {

// Returns a packet with a drone's position. Each number brings a namespace of its own, which Exempi
// adds to a table that all threads share.
std::string DronePacket(std::size_t number) {
  return fmt::format(R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">
      <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description xmlns:d="http://www.dji.com/drone-dji/1.0/" xmlns:e{0}="urn:example:{0}"
        e{0}:Other="1" d:GpsLatitude="1" d:GpsLongitude="2" d:AbsoluteAltitude="+{0}"/>
      </rdf:RDF></x:xmpmeta>)",
                     number);
}

TEST(Xmp, ThreadsReadTheirOwnPackets) {
  std::vector<PhotoMetadata> read(500);
  ParallelFor(read.size(), 8, [&](std::size_t i) { read[i] = WithXmp({}, DronePacket(i), 4, 3); });
  for (std::size_t i = 0; i < read.size(); ++i) {
    EXPECT_THAT(read[i].gps,
                testing::Optional(testing::Field(&GpsFix::altitude_m, static_cast<double>(i))));
  }
}

TEST(Xmp, APacketOverTheLimitIsUnreadable) {
  std::string packet = DronePacket(1);
  packet.resize(kMaxXmpPacketBytes, ' ');
  EXPECT_TRUE(WithXmp({}, packet, 4, 3).gps);
  const PhotoMetadata over = WithXmp({}, packet + ' ', 4, 3);
  EXPECT_TRUE(over.has_unreadable_xmp && !over.gps);
}

}  // namespace
}  // namespace tiepoint
