"""Everything that ClipJury computes and stores, in one package for each subject."""
