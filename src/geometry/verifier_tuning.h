#pragma once

// Every constant of verification, with a switch for each heuristic. Users get the defaults; the
// ablation benchmark turns the switches off in turn. docs/verification.md explains the method, and
// shows what each heuristic buys.
//
// A name says its unit:
//   _px             pixels of the image in which the features were found;
//   _per_max_error  a multiple of VerifyOptions::max_error;
//   _per_threshold  a multiple of the threshold at which the model is being fitted;
//   _share          a fraction, from 0 to 1;
// and an int with none of these is a count. The `static constexpr` members size arrays or shape
// vectorised loops, so they are fixed at compile time.

namespace tiepoint {

// The fewest and the most trials of one RANSAC search.
struct RansacTrialLimits {
  int min;
  int max;
};

// The interval in which the ratio of a true focal length to the assumed one is sought.
struct FocalScaleRange {
  double min = 1;
  double max = 1;
};

struct VerifierTuning {
  // Step 1 drops the matches on logos and time stamps; see overlay.cc.
  struct OverlayDetection {
    bool enabled = true;
    // Overlays are found on a grid with this many cells along each side of the image.
    static constexpr int kGridSize = 24;
    // A match that moves less than this is still: its motion is within a keypoint's noise.
    float max_still_motion_px = 1;
    // A match that moves less than this, but is not still, is slow. Slow matches surround the point
    // that a camera is heading for, whereas an overlay's edge is abrupt.
    float max_slow_motion_px = 4;
    // Matches from `max_slow_motion_px` up to this motion show that the scene itself moves slowly.
    float max_moderate_motion_px = 12;
    // A cell and its eight neighbours need this many still matches, as one or two may be chance.
    int min_still_matches = 3;
    // The still matches must outnumber the moving ones that they are compared with by this factor.
    int still_majority_factor = 2;
    // A camera at rest, unlike an overlay, has still matches in this share of the cells with
    // features.
    double at_rest_share_of_textured_cells = 0.6;
    // A camera at rest also has still matches in this share of all cells, which is more than a
    // stamp on an empty sky covers.
    double at_rest_share_of_all_cells = 0.15;
  } overlay;

  // Step 1 ranks and weights the matches by their affine agreement; see affine_agreement.cc.
  struct AffineAgreement {
    // A match is compared with this many others, which makes eight vectors of eight.
    static constexpr int kNeighbours = 64;
    // Two matches' similarities may differ by this share of their mean. With the next tolerance,
    // that admits a surface that tilts by some 60 degrees between the views.
    float similarity_tolerance_share = 0.5f;
    // A neighbour may miss its predicted offset by this share of the offset's length.
    float offset_tolerance_share = 0.5f;
    // A match with this many agreeing neighbours is coherent. Chance rarely gives more than one.
    int coherent_agreement = 2;

    // Rejects a pair without a search if few matches have agreeing neighbours. Such pairs are the
    // most common, and would use the most trials.
    bool reject_early = true;
    // A pair needs this many coherent matches to be searched, one more than a five-point sample.
    int min_coherent_matches = 6;

    // Sorts the matches by agreement and samples only the coherent ones, few of which are outliers.
    bool rank_by_agreement = true;
    // Agreement above this does not raise a match's rank, since the ratio test then says more.
    int max_ranked_agreement = 6;

    // Gives a match more weight in the MSAC score the more neighbours agree with it.
    bool weight_by_agreement = true;
    // Agreement above this adds no weight, so that a large plane cannot drown the matches off it.
    int max_weighted_agreement = 24;
    // Gives a match less weight in a crowd, so that one repeated window cannot outvote a few true
    // matches that span the picture.
    bool weight_by_crowding = true;
    // The image's long side is this many times the radius of a crowd, which is about a window's.
    float crowd_radii_per_long_side = 30;
  } agreement;

  // Where most matches are false, step 1 keeps only those in affine patches; see affine_patches.cc.
  // Lengths are in units of the root of an image's area.
  struct AffinePatches {
    bool enabled = true;
    // A pair that has no geometry is searched for patches if it has this many matches. Among fewer,
    // affine agreement finds the true ones as well.
    int min_matches = 100;
    // A patch most likely has one of the best-ranked matches, so only these serve as seeds.
    int max_seeds = 512;
    // A neighbourhood has this radius at first, and each further one half of the last.
    float widest_radius = 0.35f;
    int radii = 4;
    // A neighbour fits a map to within this share of the radius, so 1 in 256 does by chance.
    float tolerance_per_radius = 1.0f / 16;
    // Without scales and angles the tolerance is at most this, and a neighbour fits roughly within
    // this many times as much.
    float max_tolerance_by_position = 0.005f;
    float rough_fit_per_tolerance = 5;
    // Keypoints that are nearer to each other than this, a few pixels, show the same thing.
    float same_place_radius = 0.004f;

    // These two are like the tolerances of affine agreement. The map does the finer testing.
    float similarity_tolerance_share = 0.5f;
    float offset_tolerance_share = 0.6f;
    // Two chance neighbours both lie within that offset less often than this.
    double chance_of_plausible_sample = 0.13;
    // A map stretches one direction at most this many times as much as another.
    float max_anisotropy = 4;
    // Without the keypoints' scales, it also magnifies or shrinks by at most this factor.
    float max_zoom = 4;
    // Two neighbours determine no map if they are more nearly in line with the seed than this.
    float min_sine_of_sample = 0.2f;

    // These four bound the cost of a seed.
    int max_neighbours = 512;
    int sampled_neighbours = 12;
    int ample_inliers = 24;
    int exchanged_neighbours = 64;

    // Any pair may have one patch by chance, so its best must be far beyond that.
    double max_false_alarms_of_best_patch = 1e-4;
  } patches;

  // Every search of step 2 runs the same LO-RANSAC loop; see ransac.h.
  struct Ransac {
    // Draws every other sample from the best-ranked matches alone, after PROSAC. That matters in
    // the search for parallax, whose pool is mostly outliers.
    bool progressive_sampling = true;
    // Those matches number this many minimal samples at first, so that the first draws differ.
    int prosac_initial_size_in_samples = 3;
    // One more match joins them after this many trials.
    int prosac_trials_per_added_match = 4;

    // This is the logarithm of the accepted chance, 1%, of drawing no sample of inliers alone.
    double log_miss_probability = -4.6;
    // The textbook number of trials is multiplied by this, since noise and clustering spoil most
    // of the samples that hold only inliers.
    double trial_factor = 12;
    // The inliers that set that number are counted in this band, to take in the noisy ones.
    double support_band_per_threshold = 2;
    // Allows more trials once a pair is sure to be kept, as its model is then going to be used.
    bool extend_search = true;
    // An extended search may make this many times the usual limit of trials.
    int extended_trial_factor = 3;
    // Allows fewer trials once a model has ample inliers. Among so many, local optimisation reaches
    // the best model from any rough start, whereas a weak pair needs a lucky sample.
    bool shorten_search = true;

    // Compares minimal models on a random subset of the matches. Their scores only decide which are
    // optimised, and vary more with the sample's noise than with the subset.
    bool screen_on_subset = true;

    // Stops scoring a model as soon as it is unlikely to win (Capel's bail-out test).
    bool bail_out = true;
    // A model is given up when its partial score lags by this many standard deviations.
    static constexpr float kBailOutSigmas = 3;

    // Refits each promising model to the matches near it.
    bool local_optimization = true;
    // The refit takes the matches within this band, since a minimal model misses many inliers.
    double local_band_per_threshold = 4;
    // The refit's loss is wider than the threshold, so that it can draw in the matches just
    // outside.
    double local_loss_scale_per_threshold = 1.5;
    // These three bound the cost of a local optimisation, whatever the number of matches.
    int local_max_matches = 96;
    int local_max_iterations = 3;
    int local_max_rounds = 4;
    // Another round follows only if the last one multiplied the score by more than this.
    float local_min_score_ratio = 1.03f;

    // Also optimises runners-up: among repeated structures, a model that starts a little worse
    // than the best often ends better.
    bool optimize_runners_up = true;
    // A runner-up has at least this share of the best score before optimisation.
    float runner_up_share = 0.8f;
    // Skips a runner-up that is so near the best model that it would only converge to it.
    bool skip_duplicates = true;
    // A duplicate is within this Frobenius distance, when both matrices have unit norm.
    double duplicate_distance = 0.01;
  } ransac;

  // Step 2 estimates a pose, a fundamental matrix and a homography; see estimate.cc.
  struct ModelEstimation {
    // Models are fitted at a tighter threshold than inliers are collected at. Most true matches are
    // within a pixel, and a loose threshold cannot tell a good model from a fair one.
    double threshold_per_max_error = 0.2;

    // A pool of coherent matches is mostly inliers, so a few hundred trials are enough.
    RansacTrialLimits coherent_pool_trials{30, 350};
    // A useful model has this share of `min_inliers` in such a pool, which misses some inliers.
    double coherent_pool_min_support_share = 0.5;
    // This many inliers in such a pool are ample, and the search then makes this many trials at
    // most.
    int ample_inliers = 60;
    int max_trials_with_ample_inliers = 150;
    // These apply to keypoints without scales and angles, whose pool is all the raw matches.
    RansacTrialLimits raw_pool_trials{100, 5000};
    // Minimal models are screened on at most this many of the pool's matches.
    int max_screening_matches = 256;
    // A pool of fewer than this is joined by the next best matches, since a weak pair needs them
    // all.
    int min_screening_matches = 64;
    // Seven-point samples give many more runners-up than five-point ones, so they are limited.
    int fundamental_max_runners_up = 4;
    // Discards an essential matrix by a quick upper bound on its score, before it is decomposed.
    bool bound_essential_score = true;

    // Weights the errors of large features less in least squares, as they are located less well.
    bool weight_by_scale = true;
    // A feature of this scale has twice the variance of the finest.
    double scale_of_doubled_variance_px = 8;

    // A plane that holds this share of the inliers is dominant, and can mislead the search.
    double dominant_plane_share = 0.5;
    // Noise moves a transfer error about twice as far as an epipolar error.
    double transfer_per_threshold = 2;
    // A dominant plane is found in few trials.
    RansacTrialLimits plane_trials{8, 48};
    // Tries both poses of a dominant plane, since the search may have found the wrong one.
    bool try_poses_of_plane = true;
    // Takes the pose that sees the plane more frontally, if the two scores differ by less than the
    // root of the higher.
    bool prefer_frontal_plane = true;
    // Samples the epipole from the matches off a dominant plane (plane and parallax).
    bool search_parallax = true;
    // A sample for the epipole has only two matches, so few trials are needed.
    RansacTrialLimits parallax_trials{10, 100};
    // An epipole needs this many matches off the plane: any two fit, and a few more by chance.
    int min_parallax_matches = 5;

    // Refines the winning model on all of its inliers.
    bool final_refinement = true;
    // The final loss is narrow, so that the most precise matches decide the model.
    double final_loss_scale_per_threshold = 0.5;
    // This bounds the cost of each round of the final refinement.
    int final_max_iterations = 10;
    // The inliers are collected again before each round.
    int final_rounds = 2;

    // Refits a fundamental matrix to a wide band while that gains inliers. A matrix found in one
    // part of the image then spreads over the rest, whatever the lens does there.
    bool grow_fundamental = true;
    // Growth takes the matches within this band, which reaches beyond the present inliers.
    double growth_band_per_max_error = 3;
    // A matrix that has this share of what growth offers is kept, as it is the more precise.
    double min_inlier_share_to_skip_growth = 0.95;
    // These three bound the cost of growing.
    int growth_max_matches = 192;
    int growth_max_iterations = 4;
    int growth_max_rounds = 6;

    // Searches afresh for a fundamental matrix if a pose, even grown, leaves much of the pool
    // unexplained, as it does under a very wrong focal length.
    bool search_fundamental_afresh = true;
    // The fresh search is short, because many weak pairs reach it and few gain by it.
    RansacTrialLimits fresh_fundamental_trials{10, 100};
  } estimation;

  // Step 3 chooses among the estimated models; see choose_model.cc.
  struct ModelChoice {
    // Prefers a fundamental matrix to a pose that explains clearly less, so that a wrong focal
    // length does not cost a pair its matches.
    bool doubt_focal_lengths = true;
    // A pose from focal priors must have this share of the fundamental matrix's inliers, as in
    // COLMAP.
    double prior_pose_share = 0.95;
    // With measured focal lengths a better fundamental matrix is more often false, so less will do.
    double measured_pose_share = 0.6;
    // The two extra parameters of a fundamental matrix can catch this many matches by chance.
    int chance_inliers = 8;

    // A pair is planar if a homography has more than this share of its inliers, as in COLMAP.
    double planar_share = 0.8;

    // Tests a planar pair for a pure rotation, whose translation would be arbitrary.
    bool detect_pure_rotation = true;
    // A pure rotation must reach this share of the support of each model with more freedom.
    double rotation_support_share = 0.9;
    // A pure rotation is credited with this many more matches, which a freer model gains by chance.
    double rotation_chance_inliers = 3;
    // A pure rotation may correct the focal length within these limits. Without any, a shift over
    // flat ground would pass for the turn of a very long lens.
    FocalScaleRange guessed_focal_scales{0.2, 3};
    FocalScaleRange prior_focal_scales{0.85, 1.15};
    FocalScaleRange measured_focal_scales{0.98, 1.02};
    // The first fit of a rotation has a wide loss, since a wrong focal length starts it far off.
    double rotation_coarse_scale_per_max_error = 25;
    // These three bound the cost of fitting a rotation.
    int rotation_max_matches = 128;
    int rotation_coarse_iterations = 10;
    int rotation_fine_iterations = 5;

    // An uncalibrated pair's pose fits only roughly, so its loss and its threshold are wide.
    double rough_pose_scale_per_max_error = 4;
    // These two bound the cost of that pose.
    int rough_pose_max_matches = 64;
    int rough_pose_max_iterations = 5;
  } choice;

  // Step 4 collects the inliers, and judges the pair by them; see collect_inliers.cc.
  struct InlierCollection {
    // Keeps only the close inliers of a model that fits closely, as the rest are mostly wrong.
    bool drop_far_inliers = true;
    // An inlier within this error is close. True matches under a good model rarely have more.
    double close_per_max_error = 0.5;
    // A model fits closely if `very_close_share` of its close inliers are within this error.
    double very_close_per_max_error = 0.25;
    double very_close_share = 0.8;
    // Keeps the far inliers if they gather at the image's rim, as they do under unmodelled
    // distortion.
    bool keep_far_inliers_at_rim = true;
    // The rim is this share of the inliers, those furthest from the optical axes.
    double rim_inlier_share = 0.2;
    // The far inliers are kept if those at the rim exceed this share of the rim's inliers by more
    // than `rim_far_inliers_by_chance`.
    double rim_far_share = 0.1;
    int rim_far_inliers_by_chance = 2;

    // Counts towards `min_inliers` only the inliers that some neighbour agrees with, since any
    // model catches a stray match or two.
    bool require_agreement = true;
    // Rejects inliers that lie along one line or at a few points, which countless models fit.
    bool require_spread = true;
    // A model that fits a line has four degrees of freedom left, and may meet one more point by
    // chance. So this many distinct points must lie off any line.
    static constexpr int kMinPointsOffLine = 6;
    // The test for collinear inliers tries this many lines, each through two inliers. If nearly all
    // the inliers are collinear, at least one of these lines is likely to run through them.
    int collinearity_test_lines = 24;
  } collection;

  // Step 4 follows the inliers outwards where the lens fits badly; see rim.cc.
  struct RimInlierRecovery {
    bool enabled = true;
    // The rim begins at this share of the way from the centre to a corner.
    double radius_share = 0.65;
    // Under a closely fitting model, recovery runs only if this many matches at the rim were
    // rejected.
    int min_rejected = 4;
    // The rim's rate of rejection must also exceed this many times the rate further in, plus the
    // margin below.
    double rejection_rate_factor = 2;
    // This margin on the rim's rate of rejection keeps a nearly perfect centre from making any loss
    // look large.
    double rejection_margin_share = 0.02;
    // The local motion is taken from this many inliers, three for each dimension of a match.
    static constexpr int kNeighbours = 12;
    // A match joins the inliers if its Mahalanobis distance from those is less than this.
    double max_sigmas = 4;
    // Each pass can reach a little further out, and this many bound the cost.
    int max_passes = 4;
  } rim;

  // Step 3 tests the inliers against chance; see significance.cc.
  struct Significance {
    bool enabled = true;
    // Chance never gives a model this share of the matches, so such a pair is spared the test.
    // One whose keypoints have no scales and angles also needs many inliers for that.
    double untested_inlier_share = 0.5;
    // About 1% of unrelated matches fit an epipolar model, and this many measure that rate.
    int exchanged_matches = 2048;
    // Chance may account for this share of the inliers at most.
    double max_chance_inlier_share = 0.25;
  } significance;

  // Guided matches are accepted after verification; see guided.cc.
  struct GuidedMatchAcceptance {
    // This many neighbours must agree with a guided match; 0 turns the test off. It is strict
    // because the geometry, which chose the match, is no evidence for it.
    int min_agreement = 8;
    // The model is already near its optimum, so the refit is short.
    int max_iterations = 4;
  } guided;
};

inline constexpr VerifierTuning kDefaultVerifierTuning{};

}  // namespace tiepoint
