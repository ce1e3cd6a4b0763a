def check_design(*a):
    pass
