#pragma once

#include "pipeline/shards/shards.h"

namespace tiepoint {

// Gives the request the options of shards of `extract`. Unless it is forced, throws if those would
// put the database's images out of date.
void AdoptOptions(const ShardSet& shards, Connection& db, Request& request);

// These take in what the job's database lacks.
void MergeImages(Job& job, const ShardSet& shards);
void MergePairs(Job& job, const ShardSet& shards);

}  // namespace tiepoint
