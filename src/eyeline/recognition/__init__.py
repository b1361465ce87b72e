"""Who a face belongs to: HOG features, the SVM and the enrolled people."""
