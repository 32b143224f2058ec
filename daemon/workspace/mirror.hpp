// Changed copies of a job's files, in which relative references still resolve.
//
// The copy of /a/b/c.yaml is ROOT/a/b/c.yaml, and everything else in /a/b, /a and / appears beside it as a link. So it
// keeps its name, ../base.yaml is still there, and nothing is written to the user's folders.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace trainctl::workspace {

/// `copies` has each file's text by the original's absolute path. Throws std::system_error.
void build_mirror(const std::string& root, const std::map<std::string, std::string>& copies);

/// Once the job has ended: moves what it wrote beside a copy to where it meant to write it, and removes the links.
/// The copies stay. Returns the paths that could not be moved.
std::vector<std::string> dissolve_mirror(const std::string& root);

}  // namespace trainctl::workspace
